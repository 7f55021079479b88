"""The places where work runs, one file each."""
