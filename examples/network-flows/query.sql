-- Traffic and the top talker, by the minute in which flows began.
-- Each minute the router exports the flows that have ended, so starts come in sorted blocks that
-- overlap, and only a slack as long as the longest flow would lose nothing. But the router knows the
-- oldest flow that it still holds, and ends each block with that promise. So a minute comes out as
-- soon as it is complete, and waits longer only while one of its own flows goes on.
CREATE STREAM flows (flow_start TIMESTAMP, flow_end TIMESTAMP, source TEXT, destination TEXT,
  port BIGINT, bytes BIGINT,
  WATERMARK FOR flow_start PUNCTUATED) WITH (path = 'examples/network-flows/flows.csv');

CREATE VIEW talkers AS
SELECT window_start AS minute, source, count(*) AS flows, sum(bytes) AS bytes,
       max(flow_end - flow_start) AS longest
FROM flows [RANGE 1 MINUTE SLIDE 1 MINUTE]
GROUP BY source;

SELECT minute, sum(flows) AS flows, sum(bytes) AS bytes, max(longest) AS longest,
       arg_max(source, bytes) AS top_talker, round(100.0 * max(bytes) / sum(bytes), 1) AS percent
FROM talkers
GROUP BY minute
ORDER BY minute;
