from graphgps_ext.cli import main

main()
