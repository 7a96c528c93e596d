import { Link } from "react-router";

/** Streams on one line, each a link. */
export function StreamLinks({ streams }: { streams: { id: string; name: string }[] }) {
  return streams.map(({ id, name }, index) => (
    <span key={id}>
      {index > 0 && ", "}
      <Link to={`/streams/${id}`}>{name}</Link>
    </span>
  ));
}
