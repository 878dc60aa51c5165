"""`python -m tsbm` is the `tsbm` command."""

from tsbm.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
