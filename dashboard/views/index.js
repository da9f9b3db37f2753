// The views, in the sidebar's order.

import { arcs } from "./arcs.js";
import { conversations } from "./conversations.js";
import { duplicates } from "./duplicates.js";
import { entities } from "./entities.js";
import { inbox, takeKey } from "./inbox.js";
import { lessons } from "./lessons.js";
import { map } from "./map.js";
import { memories } from "./memories.js";
import { overview } from "./overview.js";
import { performance } from "./performance.js";
import { recall } from "./recall.js";
import { sessions } from "./sessions.js";
import { settings } from "./settings.js";
import { timeline } from "./timeline.js";

/** @type {Record<string, { title: string, heading?: string, render: (params: Params) => Promise<Child>, takeKey?: (event: KeyboardEvent) => boolean }>} */
export const VIEWS = {
  inbox: { title: "Inbox", render: inbox, takeKey },
  overview: { title: "Overview", render: overview },
  map: { title: "Map", render: map },
  timeline: { title: "Timeline", render: timeline },
  memories: { title: "Memories", render: memories, heading: "Browse" },
  entities: { title: "Entities", render: entities },
  arcs: { title: "Arcs", render: arcs },
  sessions: { title: "Sessions", render: sessions },
  conversations: { title: "Conversations", render: conversations },
  lessons: { title: "Lessons", render: lessons, heading: "Review" },
  duplicates: { title: "Duplicates", render: duplicates },
  recall: { title: "Recall", render: recall, heading: "Tune" },
  performance: { title: "Performance", render: performance },
  settings: { title: "Settings", render: settings },
};
