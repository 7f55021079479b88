from shardtag.cli import main

main()
