// Asks $SLUICE_URL for its schema as the reference implementation does, and writes it in the schema language.
import { buildClientSchema, getIntrospectionQuery, printSchema } from "graphql";

const query = getIntrospectionQuery({ specifiedByUrl: true, directiveIsRepeatable: true, schemaDescription: true, inputValueDeprecation: true });
const response = await fetch(`${process.env.SLUICE_URL}/graphql`, {
  method: "POST",
  headers: { Authorization: `Bearer ${process.env.SLUICE_TOKEN}`, "Content-Type": "application/json" },
  body: JSON.stringify({ query }),
});
const { data, errors } = await response.json();
if (errors) {
  throw new Error(JSON.stringify(errors));
}
console.log(printSchema(buildClientSchema(data)));
