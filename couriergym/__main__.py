from couriergym.cli.main import main

raise SystemExit(main())
