from afterfold.cli import main

main()
