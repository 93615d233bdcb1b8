from kafkatui.cli.main import main

main()
