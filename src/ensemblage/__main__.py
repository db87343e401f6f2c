"""`python -m ensemblage`."""

from ensemblage.cli import main

if __name__ == "__main__":
    main()
