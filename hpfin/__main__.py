from hpfin.cli import main

main()
