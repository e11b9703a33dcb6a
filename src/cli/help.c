// The texts of --help.
#include "cli/commands.h"

#include <string.h>

static const char program_help[] =
    "Weir runs SQL over files and pipes, and gives each window's answer once it is final.\n"
    "\n"
    "Usage:\n"
    "  weir run (FILE.sql | -c SQL)      run a script until its inputs end\n"
    "  weir explain (FILE.sql | -c SQL)  show its plan, its progress and its state bounds\n"
    "  weir describe FILE                show its columns, as a CREATE STREAM statement\n"
    "  weir gen KIND                     write a seeded test stream\n"
    "  weir help [COMMAND]               show this, or a command's options\n"
    "  weir --version\n"
    "\n"
    "Examples:\n"
    "  weir run -c \"SELECT symbol, sum(qty) FROM 'trades.csv' GROUP BY symbol\"\n"
    "\n"
    "  tail -f trades.jsonl | weir run -c \"SELECT window_end, symbol, avg(price)\n"
    "      FROM stdin [RANGE 1 MINUTE SLIDE 10 SECONDS WATTR ts SLACK 5 SECONDS]\n"
    "      GROUP BY symbol\"\n";

static const char run_help[] =
    "Usage: weir run (FILE.sql | -c SQL) [OPTION...]\n"
    "\n"
    "Runs a script until its inputs end, or until SIGINT or SIGTERM. Its SELECT goes to\n"
    "standard output. FILE.sql may be -, for standard input.\n"
    "\n"
    "Options:\n"
    "  -c, --command SQL        the script itself\n"
    "  -f, --format FORMAT      csv, tsv, jsonl, json, lines or table\n"
    "                           (default: table on a terminal, else csv)\n"
    "      --set NAME=VALUE     the value of ${NAME}, which else comes from the environment\n"
    "      --on-error ACTION    stop (the default) or skip, at a row that cannot be read or\n"
    "                           computed\n"
    "      --rejects FILE       write every refused row there, as JSON Lines\n"
    "      --stats FILE         at exit, write the counts of rows and memory there, as JSON\n"
    "      --memory-limit SIZE  such as 512MB or 2GiB (default: 80 % of what is there)\n"
    "      --threads N          workers (default: the cores available)\n"
    "      --batch-rows N       the most rows in a batch (default and at most: 2048)\n"
    "      --simd KIND          portable, neon, avx2 or avx512 (default: the CPU's best)\n"
    "  -q, --quiet              no progress bar and no notes; warnings and errors stay\n"
    "  -h, --help\n"
    "\n"
    "Limits:\n"
    "      --max-record-size SIZE   of one input record (default: 16MiB)\n"
    "      --max-script-size SIZE   (default: 16MiB)\n"
    "      --max-columns N          (default: 4096)\n"
    "      --max-nesting N          of SQL and of JSON (default: 256)\n"
    "      --max-windows-per-row N  (default: 1000000)\n"
    "\n"
    "Exit status: 0 done; 1 bad data or a failure while running; 2 bad usage, a bad script\n"
    "or a missing input; 128 + n after signal n.\n"
    "\n"
    "Examples:\n"
    "  weir run -c \"SELECT window_start, max(price)\n"
    "      FROM 'trades.csv' [RANGE 1 MINUTE SLIDE 1 MINUTE WATTR ts SLACK 5 SECONDS]\"\n"
    "\n"
    "  weir run -c 'SELECT * FROM ${file} WHERE qty > ${least}' \\\n"
    "      --set file=trades.csv --set least=100 -f jsonl\n"
    "\n"
    "  weir run report.sql --on-error skip --rejects refused.jsonl --stats stats.json\n";

static const char explain_help[] =
    "Usage: weir explain (FILE.sql | -c SQL) [OPTION...]\n"
    "\n"
    "Prints a script's plan: its operators, the watermarks that reach each, and what frees\n"
    "its state. The last line says whether all state is bounded. It reads only the samples\n"
    "that it needs to infer columns, and writes no file.\n"
    "\n"
    "Options:\n"
    "  -c, --command SQL     the script itself\n"
    "  -f, --format text     the only format so far\n"
    "      --set NAME=VALUE  the value of ${NAME}, which else comes from the environment\n"
    "  -h, --help\n"
    "\n"
    "The other options of 'weir run' are accepted too.\n"
    "\n"
    "Examples:\n"
    "  weir explain report.sql\n"
    "\n"
    "  weir explain -c \"SELECT symbol, count(*)\n"
    "      FROM 'trades.csv' [SESSION 30 SECONDS WATTR ts SLACK 5 SECONDS] GROUP BY symbol\"\n";

static const char describe_help[] =
    "Usage: weir describe FILE [OPTION...]\n"
    "\n"
    "Samples a file and prints the CREATE STREAM statement that reads it, with comments on\n"
    "what was detected. FILE may be a glob in quotes, or - for standard input.\n"
    "\n"
    "Options:\n"
    "      --with NAME=VALUE  an option of the source, such as delimiter=';' or header=false;\n"
    "                         may be repeated\n"
    "      --name NAME        of the stream (default: from the file's name)\n"
    "  -h, --help\n"
    "\n"
    "The limits of 'weir run' are accepted too.\n"
    "\n"
    "Examples:\n"
    "  weir describe trades.csv > report.sql\n"
    "\n"
    "  weir describe 'sales/*.csv.gz' --name sales --with time_format=%d/%m/%Y\n";

const char *wr_cli_help(const char *command) {
    if (command && strcmp(command, "run") == 0) return run_help;
    if (command && strcmp(command, "describe") == 0) return describe_help;
    return command && strcmp(command, "explain") == 0 ? explain_help : program_help;
}
