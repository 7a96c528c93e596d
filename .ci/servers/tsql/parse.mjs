// Reads a JSON array of T-SQL batches on standard input, and writes an array with the syntax errors of each.
import { json } from "node:stream/consumers";
import { antlr4tsSQL, SQLDialect } from "antlr4ts-sql";

const grammar = new antlr4tsSQL(SQLDialect.TSQL);

function syntaxErrors(batch) {
  const errors = [];
  const listeners = [
    { syntaxError: (_recognizer, _symbol, line, column, message) => errors.push(`${line}:${column + 1}: ${message.slice(0, 200)}`) },
  ];
  grammar.getParser(grammar.getTokens(batch, listeners), listeners).tsql_file();
  return errors;
}

console.log(JSON.stringify((await json(process.stdin)).map(syntaxErrors)));
