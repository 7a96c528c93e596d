import { Disclosure, Facts } from "../../ui/layout";
import type { ActionFragment } from "../stream.gen";
import styles from "../streams.module.css";
import { actionDraft, actionTypes, parameterLabels } from "./actions";
import { type Filter, filterOf, isRule, isTerm, membersOf, operatorNames } from "./filter";

/** A filter and actions, to read. */
export function DefinitionSummary({ filter: stored, actions }: { filter: Record<string, unknown> | null; actions: ActionFragment[] }) {
  const filter = filterOf(stored);
  return (
    <>
      <section className="stack tight" aria-label="Conditions">
        <h3>Conditions</h3>
        <div className={styles.action}>
          {filter ? <FilterText filter={filter} /> : <p className="muted">None: every golden record is sent.</p>}
        </div>
      </section>
      <section className="stack tight" aria-label="Actions">
        <h3>Actions</h3>
        {actions.length === 0 && <p className="muted">None.</p>}
        {actions.map(actionDraft).map((action, index) => (
          <div key={index} className={styles.action}>
            <p>
              {index + 1}. {actionTypes[action.type].title} <strong>{action.field}</strong>
            </p>
            <Disclosure title="View action details">
              <Facts
                facts={[
                  ...actionTypes[action.type].parameters.map((name): [string, string | undefined] => [parameterLabels[name], action[name]]),
                  ["Runs", action.when ? <FilterText filter={action.when} /> : "Always"],
                ]}
              />
            </Disclosure>
          </div>
        ))}
      </section>
    </>
  );
}

function FilterText({ filter }: { filter: Filter }) {
  if (isTerm(filter)) {
    return (
      <p>
        Matches the term <strong>{filter.term}</strong>
      </p>
    );
  }
  if (isRule(filter)) {
    return (
      <p>
        <strong>{filter.field}</strong> {operatorNames[filter.op]}{" "}
        <strong>{filter.value?.join(filter.op.endsWith("BETWEEN") ? " and " : ", ")}</strong>
        {filter.caseSensitive && " (matching letter case)"}
      </p>
    );
  }
  return (
    <div>
      <p className="muted">{filter.all ? "All" : "Any"} of these:</p>
      <ul>
        {membersOf(filter).map((member, index) => (
          <li key={index}>
            <FilterText filter={member} />
          </li>
        ))}
      </ul>
    </div>
  );
}
