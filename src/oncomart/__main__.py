from oncomart.cli import main

main()
