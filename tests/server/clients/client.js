// node-postgres against the server on the port that is its argument.
const assert = require("node:assert/strict");
const { Client } = require("pg");
const Cursor = require("pg-cursor");

async function connect() {
  const port = Number(process.argv[2]);
  const client = new Client({ host: "127.0.0.1", port, user: "ann", password: "secret" });
  await client.connect();
  return client;
}

async function main() {
  const client = await connect();
  const ts = new Date("2024-03-01T12:00:00.250Z");
  const d = new Date(2024, 2, 1);
  const insert = await client.query("INSERT INTO wide VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)", [
    true, 7, 0.5, "-12.3", "é'", ts, d, "1 mon 2 days", { a: [1] },
  ]);
  assert.deepEqual([insert.command, insert.rowCount], ["INSERT", 1]);
  const [row] = (await client.query("SELECT * FROM wide WHERE ts = $1", [ts])).rows;
  assert.deepEqual(
    { ...row, iv: [row.iv.months, row.iv.days] },
    { b: true, i: "7", f: 0.5, n: "-12.30", t: "é'", ts, d, iv: [1, 2], j: { a: [1] } },
  );

  for (const v of [1, 2, 3]) {
    await client.query({ name: "add", text: "INSERT INTO s VALUES ($1, $2)", values: [v, null] });
  }
  const results = await client.query("BEGIN; SELECT sum(v) AS total FROM s; COMMIT");
  assert.deepEqual(results[1].rows, [{ total: "6" }]);
  await assert.rejects(client.query("SELECT nope FROM s WHERE v = $1", [1]), {
    code: "42703",
    position: "8",
  });

  const cursor = client.query(new Cursor("SUBSCRIBE SELECT v FROM s WHERE v > $1", [1]));
  assert.deepEqual(await cursor.read(2), [{ v: "2" }, { v: "3" }]);
  const writer = await connect();
  await writer.query("INSERT INTO s (v) VALUES (4)");
  assert.deepEqual(await cursor.read(1), [{ v: "4" }]);
  await cursor.close();
  assert.equal((await client.query("SELECT v FROM s")).rowCount, 4);
  await Promise.all([client.end(), writer.end()]);
  console.log("done");
}

main();
