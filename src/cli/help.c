// The texts of --help.
#include "cli/commands.h"

#include <string.h>

static const char program_help[] =
    "Weir runs SQL over files and pipes, and gives each window's answer once it is final.\n"
    "\n"
    "Usage:\n"
    "  weir                              a shell, with line editing and history\n"
    "  weir run (FILE.sql | -c SQL)      run a script until its inputs end\n"
    "  weir explain (FILE.sql | -c SQL)  show its plan, its progress and its state bounds\n"
    "  weir describe FILE                show its columns, as a CREATE STREAM statement\n"
    "  weir profile FILE --time COL      show its disorder, and the slack that it needs\n"
    "  weir state DIR                    verify a state folder, and show what it holds\n"
    "  weir serve --state DIR            serve PostgreSQL clients and HTTP\n"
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
    "      --punctuate          write its watermarks and punctuations too, for another Weir\n"
    "      --set NAME=VALUE     the value of ${NAME}, which else comes from the environment\n"
    "      --load LIBRARY       add the functions and sources of an extension; may be repeated\n"
    "      --on-error ACTION    stop or skip, at a row that cannot be read or computed\n"
    "                           (default: stop, but skip in a followed file)\n"
    "      --rejects FILE       write every refused row there, as JSON Lines\n"
    "      --secrets DIR        the folder of the files that secret('name') reads\n"
    "      --stats FILE         at exit, write the counts of rows and memory there, as JSON\n"
    "      --memory-limit SIZE  such as 512MB or 2GiB (default: 80 % of what is there)\n"
    "      --threads N          workers (default: the cores available)\n"
    "      --batch-rows N       the most rows in a batch (default and at most: 2048)\n"
    "      --simd KIND          portable, neon, avx2 or avx512 (default: the CPU's best)\n"
    "  -q, --quiet              no progress bar and no notes; warnings and errors stay\n"
    "  -h, --help\n"
    "\n"
    "Restarts:\n"
    "      --state DIR              checkpoint there, and resume from there\n"
    "      --checkpoint-every WHEN  a duration, or a count such as '1000 rows' (default: 1s)\n"
    "      --at-end ACTION          close, or hold: leave windows open for the next run\n"
    "                               (default: close)\n"
    "      --stop-after ROWS        read that many, and stop with the windows left open\n"
    "      --reset-changed          discard the state that an edit or a changed file rules out\n"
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
    "  -f, --format FORMAT   text, json, or dot for Graphviz (default: text)\n"
    "      --set NAME=VALUE  the value of ${NAME}, which else comes from the environment\n"
    "      --load LIBRARY    add the functions and sources of an extension; may be repeated\n"
    "      --state DIR       also show which of the state there the script would keep\n"
    "  -h, --help\n"
    "\n"
    "The other options of 'weir run' are accepted too.\n"
    "\n"
    "Examples:\n"
    "  weir explain report.sql -f dot | dot -Tsvg > report.svg\n"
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

static const char profile_help[] =
    "Usage: weir profile FILE --time COLUMN [OPTION...]\n"
    "       weir profile FILE --key COL[,COL] [OPTION...]\n"
    "\n"
    "Measures how far out of order a stream is, shows the rows that each slack would lose,\n"
    "and ends with the WATERMARK clause that loses none. FILE may be a glob in quotes, or -\n"
    "for standard input. After Ctrl-C it shows what it has read.\n"
    "\n"
    "Options:\n"
    "      --time COLUMN      a TIMESTAMP, DATE or BIGINT, or a path into JSON\n"
    "      --key COL[,COL]    find whether these are UNIQUE, the least slack for CLUSTERED ON,\n"
    "                         and with --time that for a watermark PER key\n"
    "      --slack X[,X]      add these to the table: 5s, '100 rows', or a number on a BIGINT\n"
    "      --with NAME=VALUE  an option of the source, such as delimiter=';'; may be repeated\n"
    "  -f, --format FORMAT    table, json or svg (default: table)\n"
    "      --rejects FILE     write the malformed rows there, as JSON Lines\n"
    "  -q, --quiet            no progress bar\n"
    "  -h, --help\n"
    "\n"
    "--threads and the limits of 'weir run' are accepted too.\n"
    "\n"
    "Examples:\n"
    "  weir profile trades.csv --time ts --key symbol --slack 1s,5s\n"
    "\n"
    "  weir profile order_lines.csv --key order_id\n"
    "\n"
    "  weir profile 'logs/*.jsonl.gz' --time request.time -f svg > disorder.svg\n";

static const char state_help[] =
    "Usage: weir state DIR [OPTION...]\n"
    "\n"
    "Verifies every checksum in the folder of 'weir run --state DIR', and shows its latest\n"
    "checkpoint: where each source and sink stood, and what each operator holds. It changes\n"
    "nothing, and the job may be running.\n"
    "\n"
    "Options:\n"
    "  -f, --format FORMAT  text or json (default: text)\n"
    "  -h, --help\n"
    "\n"
    "Exit status: 0 sound; 1 damaged, or of a newer format; 2 no such folder, or no checkpoint.\n"
    "\n"
    "Examples:\n"
    "  weir state bars.state\n"
    "\n"
    "  weir state bars.state -f json\n";

#define SHELL_COMMANDS                                                                             \
    "A statement ends with a semicolon. EXPLAIN before one shows its plan.\n"                      \
    "\n"                                                                                           \
    "Commands:\n"                                                                                  \
    "  \\d                     list the streams, tables, views and functions\n"                    \
    "  \\d NAME                show a definition and its columns\n"                                \
    "  \\d 'FILE'              show a file's columns, as a CREATE STREAM statement\n"              \
    "  \\drop NAME             forget a definition\n"                                              \
    "  \\i FILE                run the statements and commands in a file\n"                        \
    "  \\format [FORMAT]       table, csv, tsv, jsonl, json or lines\n"                            \
    "  \\timing [on | off]     show how long each statement takes\n"                               \
    "  \\set NAME VALUE        give ${NAME} a value\n"                                             \
    "  \\config SETTING VALUE  such as on_error skip, threads 4 or memory_limit 2GiB\n"            \
    "  \\?                     show this\n"                                                        \
    "  \\q                     leave\n"                                                            \
    "\n"                                                                                           \
    "Keys:\n"                                                                                      \
    "  Tab        complete a keyword, name, option or path\n"                                      \
    "  Up, Down   move between lines, then through the history; Ctrl-R searches it\n"              \
    "  Alt-Enter  start a new line, even after a semicolon\n"                                      \
    "  Ctrl-C     end the query, or clear what is typed\n"                                         \
    "  Ctrl-D     leave\n"

static const char shell_help[] =
    "Usage: weir [shell] [OPTION...]\n"
    "\n"
    "Runs statements as they are typed, and keeps what they define. If standard input is no\n"
    "terminal, runs those that it holds, and stops at the first that fails. The options are\n"
    "those of 'weir run', except -c and --stats.\n"
    "\n" SHELL_COMMANDS "\n"
    "The history is kept in $WEIR_HISTORY, or else in ~/.weir_history.\n"
    "\n"
    "Examples:\n"
    "  weir --on-error skip\n"
    "\n"
    "  weir -f jsonl < queries.sql\n";

static const char serve_help[] =
    "Usage: weir serve --state DIR [OPTION...]\n"
    "\n"
    "Keeps streams, tables and standing queries in DIR, and serves them to PostgreSQL clients\n"
    "and over HTTP, until SIGINT or SIGTERM. It prints its addresses when it is ready.\n"
    "\n"
    "Options:\n"
    "      --state DIR              where everything is kept; made if need be\n"
    "      --pg HOST:PORT           (default: 127.0.0.1:5480) port 0 picks one; or off\n"
    "      --http HOST:PORT         (default: 127.0.0.1:8480) likewise\n"
    "      --init FILE.sql          run it in a new database; in any other, only create\n"
    "                               what is missing\n"
    "      --set NAME=VALUE         the value of ${NAME} in that script\n"
    "      --load LIBRARY           add an extension; may be repeated\n"
    "      --threads N              workers (default: the cores available)\n"
    "      --checkpoint-every WHEN  of each standing query (default: 1s)\n"
    "      --heartbeat-every WHEN   of quiet server-sent events (default: 15s)\n"
    "  -q, --quiet                  no notes; warnings and errors stay\n"
    "  -h, --help\n"
    "\n"
    "Security. Any address but loopback needs a user, whom CREATE USER makes.\n"
    "      --tls-cert FILE          a certificate chain, in PEM\n"
    "      --tls-key FILE           its key\n"
    "      --files DIR              the only folder that clients' SQL may read and write\n"
    "      --secrets DIR            the files that secret('name') reads\n"
    "      --allow-host NAME        a further Host for HTTP on loopback; may be repeated\n"
    "      --allow-origin URL       a site whose pages may send requests; may be repeated\n"
    "\n"
    "Limits, besides those of 'weir run':\n"
    "      --memory-limit SIZE        (default: 80 % of what is there)\n"
    "      --max-connections N        (default: 1000)\n"
    "      --max-body-size SIZE       of a request (default: 64MiB)\n"
    "      --max-header-size SIZE     (default: 64KiB)\n"
    "      --max-request-memory SIZE  of all requests in progress (default: 512MiB)\n"
    "      --max-write-size SIZE      of the rows that a request writes (default: 1GiB)\n"
    "      --max-subscriber-lag SIZE  how far one may fall behind (default: 64MiB)\n"
    "      --idle-timeout TIME        between a client's requests (default: 1h)\n"
    "      --client-timeout TIME      for a client that is slow to send or read (default: 30s)\n"
    "\n"
    "Examples:\n"
    "  weir serve --state data\n"
    "\n"
    "  weir serve --state data --init network.sql --files out --pg off\n";

const char *wr_cli_shell_help(void) {
    return SHELL_COMMANDS;
}

const char *wr_cli_help(const char *command) {
    static const struct {
        const char *command, *text;
    } helps[] = {
        {"run", run_help},         {"explain", explain_help}, {"describe", describe_help},
        {"profile", profile_help}, {"state", state_help},     {"shell", shell_help},
        {"serve", serve_help},
    };
    for (size_t i = 0; command && i < sizeof helps / sizeof helps[0]; i++) {
        if (strcmp(command, helps[i].command) == 0) return helps[i].text;
    }
    return program_help;
}
