"""One module a file format. `tsbm.datasets.read` and `write` choose among them."""
