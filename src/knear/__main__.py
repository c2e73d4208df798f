"""`python -m knear` is the `knear` command."""

from knear.cli import main

raise SystemExit(main())
