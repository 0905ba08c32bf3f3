// Hrana 2 on HTTP over the libSQL engine, for development: node libsql.js FILE PORT [DELAY]
// DELAY adds so many milliseconds to each round trip, and as many to each commit, as a hosted database would.
// Each pipeline is a whole stream, so there are no batons and no interactive transactions.

import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "libsql";

const [file, port, delay = 0] = process.argv.slice(2);
const db = new Database(file);
db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");

const refusedBySqld = /^\s*(VACUUM|ANALYZE|CREATE\s+TEMP|PRAGMA\s+(journal_mode|busy_timeout|synchronous)\s*=)/i;

/** sqld's default limit on the result of one request. */
const MAX_RESULT_BYTES = 10_000_000;

function fromWire({ type, value, base64 }) {
  if (type === "null") return null;
  if (type === "integer") return BigInt(value);
  if (type === "blob") return Buffer.from(base64, "base64");
  if (value === undefined) throw new Error(`a ${type} has no value`);
  return value;
}

function toWire(value) {
  if (value === null) return { type: "null" };
  if (typeof value === "bigint") return { type: "integer", value: String(value) };
  if (typeof value === "number") return { type: "float", value };
  if (typeof value === "string") return { type: "text", value };
  return { type: "blob", base64: Buffer.from(value).toString("base64").replace(/=+$/, "") };
}

function execute({ sql, sql_id, args = [] }, storedSql) {
  const text = sql ?? storedSql.get(sql_id);
  if (refusedBySqld.test(text)) throw new Error("sqld does not run this statement");
  // The engine would bind NULL for a missing argument, where sqld refuses.
  const numbered = [...text.matchAll(/\?(\d+)/g)].map((match) => Number(match[1]));
  if (numbered.length > 0 && Math.max(...numbered) !== args.length) throw new Error("wrong number of arguments");

  // sqld keeps no prepared statements either, so a cache here would make the benchmark promise too much.
  const statement = db.prepare(text).safeIntegers(true);
  const cols = statement.columns().map(({ name, type }) => ({ name, decltype: type }));
  const values = args.map(fromWire);
  if (cols.length === 0) return { cols, rows: [], affected_row_count: statement.run(values).changes };
  const rows = statement.raw(true).all(values);
  const bytes = rows.flat().reduce((sum, value) => sum + (value?.length ?? 8), 0);
  if (bytes > MAX_RESULT_BYTES) throw Object.assign(new Error("Response is too large"), { code: "RESPONSE_TOO_LARGE" });
  return { cols, rows: rows.map((row) => row.map(toWire)), affected_row_count: 0 };
}

const describe = (error) => ({ message: error.message, code: error.code || "SQL_INPUT_ERROR" });

function batch(steps, storedSql) {
  const [step_results, step_errors] = [steps.map(() => null), steps.map(() => null)];
  const holds = ({ type, step, cond }) => (type === "not" ? !holds(cond) : step_results[step] !== null);
  for (const [i, { condition, stmt }] of steps.entries()) {
    try {
      if (!condition || holds(condition)) step_results[i] = execute(stmt, storedSql);
    } catch (error) {
      step_errors[i] = describe(error);
    }
  }
  return { step_results, step_errors };
}

function answer({ type, ...request }, storedSql) {
  if (type === "execute") return { type, result: execute(request.stmt, storedSql) };
  if (type === "batch") return { type, result: batch(request.batch.steps, storedSql) };
  if (type === "store_sql") storedSql.set(request.sql_id, request.sql);
  else if (type !== "close" && type !== "close_sql") throw new Error(`this front has no request ${type}`);
  return { type };
}

function pipeline(requests) {
  const storedSql = new Map();
  const results = requests.map((request) => {
    try {
      return { type: "ok", response: answer(request, storedSql) };
    } catch (error) {
      return { type: "error", error: describe(error) };
    }
  });
  if (db.inTransaction) db.exec("ROLLBACK");
  return { baton: null, base_url: null, results };
}

const countChanges = db.prepare("SELECT total_changes()").raw(true);
let lastCommit = Promise.resolve();

/** Round trips overlap, but commits take turns, since a database has one writer. */
async function slowPipeline(requests) {
  await sleep(Number(delay));
  const [changesBefore] = countChanges.get([]);
  const reply = pipeline(requests);
  if (countChanges.get([])[0] !== changesBefore) {
    lastCommit = lastCommit.then(() => sleep(Number(delay)));
    await lastCommit;
  }
  return reply;
}

const server = createServer({ keepAliveTimeout: 60_000 }, async (request, response) => {
  if (request.method !== "POST" || request.url !== "/v2/pipeline") return response.writeHead(404).end();
  try {
    const { requests } = JSON.parse(await buffer(request));
    const reply = JSON.stringify(Number(delay) > 0 ? await slowPipeline(requests) : pipeline(requests));
    response.writeHead(200, { "Content-Type": "application/json" }).end(reply);
  } catch (error) {
    response.writeHead(400).end(error.message);
  }
});
server.listen(Number(port), "127.0.0.1", () => console.log(`libSQL is listening on port ${server.address().port}`));
