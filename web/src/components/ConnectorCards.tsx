import { Database, DatabaseZap, Dices, Files, Globe, type LucideIcon, Plug, Rows3, Search, Waves, Webhook } from "lucide-react";
import { useId } from "react";
import { Link } from "react-router";
import { sentence } from "../ui/format";
import styles from "./connectors.module.css";

const icons: Partial<Record<string, LucideIcon>> = {
  postgres: Database,
  sqlserver: Database,
  records: Database,
  "postgres-cdc": DatabaseZap,
  elasticsearch: Search,
  file: Files,
  http: Webhook,
  rest: Globe,
  kafka: Rows3,
  stream: Waves,
  datagen: Dices,
};

interface Connector {
  name: string;
  title: string;
}

/** A connector's icon and title, on one line. */
export function ConnectorName({ name, title }: Connector) {
  const Icon = icons[name] ?? Plug;
  return (
    <span className="row">
      <Icon className="muted" />
      <span className="truncate">{title}</span>
    </span>
  );
}

type CardProps = Connector & { description: string; to: string; disabledReason?: string };

/** The connectors to choose from, each a link to its form. */
export function ConnectorCards({ cards }: { cards: CardProps[] }) {
  return (
    <ul className={styles.cards}>
      {cards.map((card) => (
        <ConnectorCard key={card.to} {...card} />
      ))}
    </ul>
  );
}

function ConnectorCard({ name, title, description, to, disabledReason }: CardProps) {
  const id = useId();
  const Icon = icons[name] ?? Plug;
  return (
    <li className={`card ${styles.card}`}>
      <span className={styles.icon}>
        <Icon />
      </span>
      {disabledReason ? (
        <span className="strong muted">{title}</span>
      ) : (
        <Link to={to} aria-describedby={id}>
          {title}
        </Link>
      )}
      <p id={id}>{disabledReason ? sentence(disabledReason) : description}</p>
    </li>
  );
}
