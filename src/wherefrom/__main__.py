"""`python -m wherefrom`."""

from wherefrom.cli.main import main

if __name__ == "__main__":
    main()
