"""`python -m aufeat`, which is equivalent to the `aufeat` command."""

from aufeat.cli.commands import main

if __name__ == "__main__":
    main()
