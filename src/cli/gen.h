// `weir gen`: seeded test streams with a chosen rate, skew and disorder.
#ifndef WR_CLI_GEN_H
#define WR_CLI_GEN_H

// argv[0] is "gen". Handles its own signals and messages, and returns the exit status.
int wr_cli_gen(int argc, char **argv);

#endif
