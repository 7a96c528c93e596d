import { Send } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { refresh } from "../api/client";
import { authorization } from "../api/credential";
import { type GraphQLError, Refusal } from "../api/operation";
import type { SchemaFragment } from "../components/flow.gen";
import { Button } from "../ui/Button";
import { openDialog } from "../ui/Dialog";
import { TextField } from "../ui/fields";
import { FormDialog } from "../ui/FormDialog";
import { Card, CodeBlock } from "../ui/layout";
import { toast } from "../ui/toast";
import type { ConnectionDetailsFragment } from "./connections.gen";

const mostProblems = 5;

const examples: [type: RegExp, value: unknown][] = [
  [/^(STRING|VARCHAR|CHAR)/, "a"],
  [/^(TINYINT|SMALLINT|INT\b|BIGINT|DECIMAL|FLOAT|DOUBLE)/, 1],
  [/^BOOLEAN/, true],
  [/^DATE/, "2026-12-31"],
  [/^TIMESTAMP_LTZ/, "2026-12-31T12:00:00Z"],
  [/^TIMESTAMP/, "2026-12-31 12:00:00"],
  [/^TIME/, "12:00:00"],
  [/^ARRAY/, []],
  [/^(MAP|ROW)/, {}],
];

/** A request's body with one record of a schema. */
function exampleBody(schema: SchemaFragment | null | undefined) {
  const physical = schema?.fields.filter(({ kind }) => kind === "PHYSICAL") ?? [];
  return {
    events: [Object.fromEntries(physical.map(({ name, type }) => [name, examples.find(([types]) => types.test(type))?.[1] ?? null]))],
  };
}

const shellQuoted = (text: string) => `'${text.replaceAll("'", String.raw`'\''`)}'`;

interface EndpointProps {
  path: string;
  connection: ConnectionDetailsFragment;
  denial: string | undefined;
}

/** How to post to a `rest` source. */
export function Endpoint({ path, connection: { active, streams }, denial }: EndpointProps) {
  const body = exampleBody(streams[0]?.stream.schema);
  const command = [
    `curl ${location.origin}${path}`,
    '-H "Authorization: Bearer $SLUICE_TOKEN"',
    "-H 'Content-Type: application/json'",
    `-d ${shellQuoted(JSON.stringify(body))}`,
  ].join(" \\\n  ");
  return (
    <Card
      title="Send records"
      description="The answer comes once they are stored."
      actions={
        <Button
          icon={Send}
          disabledReason={denial ?? (!active && "Activate the connection first.")}
          onPress={() => openDialog(() => <SendDialog path={path} example={JSON.stringify(body, null, 2)} />)}
        >
          Send from here
        </Button>
      }
    >
      <CodeBlock text={command} />
      <p className="field-help">
        Use an <Link to="/admin/tokens">API token</Link>, or give the connection an API key in its settings. An <code>Idempotency-Key</code>{" "}
        header makes a retry safe.
      </p>
    </Card>
  );
}

function SendDialog({ path, example }: { path: string; example: string }) {
  const [body, setBody] = useState(example);

  async function send() {
    const response = await fetch(path, { method: "POST", headers: { "Content-Type": "application/json", ...authorization() }, body });
    const { errors } = (await response.json()) as { errors?: GraphQLError[] };
    if (errors) throw new Refusal(errors.slice(0, mostProblems).map(({ message }) => ({ field: ["body"], message })));
    void refresh();
    toast("The records are sent.");
  }

  return (
    <FormDialog title="Send records" action="Send" onSubmit={send}>
      <TextField
        label="Request body"
        name="body"
        mono
        rows={12}
        help="These are real records: all that reads the stream gets them."
        value={body}
        onChange={setBody}
      />
    </FormDialog>
  );
}
