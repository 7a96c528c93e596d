import { BookA, BookMarked, Cable, Database, Send, Settings, SquareFunction, Waves, Waypoints } from "lucide-react";

export const navigation = [
  {
    title: "Consume",
    links: [
      { to: "/streams", label: "Streams", icon: Waves },
      { to: "/connections", label: "Connections", icon: Cable },
      { to: "/pipelines", label: "Pipelines", icon: SquareFunction },
      { to: "/lineage", label: "Lineage", icon: Waypoints },
      { to: "/targets", label: "Export targets", icon: Send },
    ],
  },
  {
    title: "Master data",
    links: [
      { to: "/records", label: "Records", icon: Database },
      { to: "/vocabularies", label: "Vocabularies", icon: BookA },
      { to: "/terms", label: "Terms", icon: BookMarked },
    ],
  },
  { title: "Server", links: [{ to: "/admin", label: "Administration", icon: Settings }] },
];
