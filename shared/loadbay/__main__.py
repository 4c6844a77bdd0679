from loadbay.cli.main import main

main()
