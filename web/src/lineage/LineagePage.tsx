import { Plus, SearchX, Waypoints, X } from "lucide-react";
import { lazy, Suspense } from "react";
import { Link } from "react-router";
import { useApi } from "../api/hooks";
import { useDenial } from "../api/session";
import { lineageKinds } from "../components/LineageBar";
import { Button, LinkButton } from "../ui/Button";
import { DataTable } from "../ui/DataTable";
import { Alert, EmptyState, Loading, Pending, StatusBadge } from "../ui/feedback";
import { Choice, SearchField } from "../ui/fields";
import { formatCount, formatRate } from "../ui/format";
import { useDebounced, useSearchParam } from "../ui/hooks";
import { Blank, Card, Page } from "../ui/layout";
import { searched } from "../ui/lists";
import { around, describe, type Lineage, type Part, withoutStreamTargets } from "./graph";
import { LineageDocument } from "./lineage.gen";

const Picture = lazy(() => import("./Picture"));

/** A picture of more is slow to arrange and too small to read, so it is drawn only when asked for. */
const mostDrawnAtOnce = 300;

const views = [
  { value: "picture", label: "Picture" },
  { value: "list", label: "List" },
] as const;

export default function LineagePage() {
  const denial = useDenial("streams", "CONSULTED");
  const [typed, setTyped] = useSearchParam("search");
  const [focus, setFocus] = useSearchParam("focus");
  const [chosenView, setView] = useSearchParam("view");
  const search = useDebounced(typed.trim());
  const { data, error } = useApi(LineageDocument, {}, { poll: 2000 });
  if (!data) return <Pending error={error} />;

  const whole = withoutStreamTargets(data.lineage);
  const any = whole.nodes.some(({ kind }) => kind !== "RECORDS");
  const focused = whole.nodes.find(({ id }) => id === focus);
  const scope = focused ? around(whole, [focused.id]) : whole;
  const matches = search ? (searched(scope.nodes, search, ({ name }) => [name]) ?? []).map(({ id }) => id) : undefined;
  const lineage = matches ? around(scope, matches) : scope;
  const crowded = lineage.nodes.length > mostDrawnAtOnce;
  const view = views.find(({ value }) => value === chosenView)?.value ?? (crowded ? "list" : "picture");

  return (
    <Page
      title="Lineage"
      description="Everything that records flow through, with live rates."
      actions={
        any && (
          <>
            {focused && (
              <Button icon={X} aria-label={`Around ${focused.name}: show everything`} onPress={() => setFocus("")}>
                Around {focused.name}
              </Button>
            )}
            <SearchField label="Trace by name" value={typed} onChange={setTyped} />
            <Choice label="View" hideLabel look="segments" options={views} value={view} onChange={setView} />
          </>
        )
      }
    >
      {!any ? (
        <Card>
          <EmptyState
            icon={Waypoints}
            title="Nothing flows yet"
            action={
              <LinkButton to="/connections/new" variant="primary" icon={Plus} disabledReason={denial}>
                New connection
              </LinkButton>
            }
          >
            Once there are streams, connections or pipelines, this page draws where their records come from and where they go.
          </EmptyState>
        </Card>
      ) : lineage.nodes.length === 0 ? (
        <Card>
          <EmptyState icon={SearchX} title="Nothing has this name">
            A search shows what matches, with all that feeds it and all that it feeds.
          </EmptyState>
        </Card>
      ) : view === "picture" ? (
        <Suspense fallback={<Loading />}>
          <Picture lineage={lineage} marked={matches ?? [focus]} />
        </Suspense>
      ) : (
        <>
          {crowded && !chosenView && (
            <Alert>
              These {formatCount(lineage.nodes.length)} parts make a crowded picture. Trace one by its name, or select Picture to draw them
              all.
            </Alert>
          )}
          <Parts {...lineage} />
        </>
      )}
    </Page>
  );
}

const PartLink = ({ kind, id, name }: Part) => <Link to={lineageKinds[kind].address(id)}>{name}</Link>;

function Parts({ nodes, edges }: Lineage) {
  const names = new Map(nodes.map(({ id, name }) => [id, name]));
  const neighbours = (near: "from" | "to", far: "from" | "to") => {
    const ways = Map.groupBy(edges, (way) => way[near]);
    return ({ id }: Part) =>
      ways
        .get(id)
        ?.map((way) => names.get(way[far]))
        .join(", ") ?? <Blank />;
  };
  return (
    <DataTable
      label="Lineage"
      list={{ rows: nodes }}
      columns={[
        { header: "Name", cell: (part) => <PartLink {...part} /> },
        { header: "Kind", width: 220, cell: describe },
        { header: "State", width: 130, cell: ({ state }) => (state ? <StatusBadge status={state} /> : <Blank />) },
        { header: "Inbound from", cell: neighbours("to", "from") },
        { header: "Outbound to", cell: neighbours("from", "to") },
        { header: "Rate", width: 90, align: "end", cell: ({ perSecond }) => (perSecond === null ? <Blank /> : formatRate(perSecond)) },
      ]}
    />
  );
}
