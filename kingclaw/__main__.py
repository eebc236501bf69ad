from kingclaw.cli.main import main

main()
