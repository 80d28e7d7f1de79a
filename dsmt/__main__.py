"""``python -m dsmt``"""

from dsmt.cli.main import main

if __name__ == "__main__":
    main()
