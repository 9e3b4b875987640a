from nsdist.cli import main

main()
