-- Three signs of an intruder, from a firewall's log and that of sshd, as one stream of findings.
CREATE STREAM connections (ts TIMESTAMP, source TEXT, target TEXT, port BIGINT,
  WATERMARK FOR ts SLACK 5 SECONDS) WITH (path = 'examples/intrusion/firewall.csv');
CREATE STREAM auth (WATERMARK FOR ts SLACK 5 SECONDS)
  WITH (path = 'examples/intrusion/auth.log', format = 'syslog');
CREATE TABLE blocklist (address TEXT, reason TEXT) WITH (path = 'examples/intrusion/blocklist.csv');

-- A burst of connections to ten ports or more of one machine.
CREATE VIEW scans AS
SELECT window_end AS ts, 'port scan' AS finding, source,
       count(DISTINCT port) || ' ports of ' || target AS detail
FROM connections [SESSION 30 SECONDS]
GROUP BY source, target
HAVING count(DISTINCT port) >= 10;

CREATE VIEW logins AS
SELECT ts, host, message LIKE 'Accepted %' AS accepted,
       regexp_extract(message, ' for (?:invalid user )?(.*) from ', 1) AS account,
       regexp_extract(message, '.* from (\S+) port \d+', 1) AS source
FROM auth
WHERE app = 'sshd' AND message ~ '^(Accepted|Failed) ';

-- A login that succeeds within two minutes of five failures from the same address.
CREATE VIEW break_ins AS
SELECT ts, 'guessed password' AS finding, source,
       account || '@' || host || ' after ' || failures || ' failures' AS detail
FROM (SELECT *, count(*) FILTER (WHERE NOT accepted)
                  OVER (PARTITION BY source ORDER BY ts RANGE INTERVAL '2' MINUTE PRECEDING) AS failures
      FROM logins)
WHERE accepted AND failures >= 5;

CREATE VIEW callouts AS
SELECT c.ts, 'blocked address' AS finding, c.source, c.target || ': ' || b.reason AS detail
FROM connections c JOIN blocklist b ON b.address = c.target;

SELECT * FROM scans UNION ALL SELECT * FROM break_ins UNION ALL SELECT * FROM callouts
ORDER BY ts;
