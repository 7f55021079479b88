"""The file formats, one file each. `registry` lists them and picks among them."""
