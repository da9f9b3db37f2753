// The shapes that the JSDoc comments name. The replies are those of src/ops/console.

type Child = Node | string | number | false | null | undefined | Child[];
type Handler = (event: KeyboardEvent & { currentTarget: HTMLInputElement }) => void;
type Props = Record<string, string | number | boolean | null | undefined | Handler>;
type Params = Record<string, string | undefined>;
type Changes = Record<string, string | number | null | undefined>;

/** An entry of the browser's history. `first` is what a list showed before anything was chosen in it. */
interface Entry {
  id: string;
  hash: string;
  trail: string[];
  first?: { list: string; name: string };
}
type Path = [identity: string, nth: number][];

interface Paging {
  total: number;
  start: number;
  count: number;
  previous: string | null;
  next: string | null;
}
interface Page<Row> {
  rows: Row[];
  paging: Paging;
}
interface Project {
  id: string;
  name: string;
  label: string;
  memories: number;
}
interface Workspace {
  workspace: string;
  projects: Project[];
  here: Project | null;
  kinds: string[];
  zone: string | null;
  offset_minutes: number;
  off: string | null;
}
/** The reply to a change. Besides the first two, each operation has only its own fields. */
interface Changed extends Memory, Partial<Pick<Pair, "kept">>, Partial<Pick<Setting, "sources">> {
  undo?: number | null;
  superseded?: string[];
  cleared?: number;
  refusals?: string[];
  team_warning?: string | null;
}

interface Memory {
  ulid: string;
  kind: string;
  content: string;
  project: string | null;
  origin: string;
  date: string;
  timestamp: number;
  importance: number;
  tags?: string[];
  cues?: string[];
  paths?: string[];
  replaces?: string;
  source?: string;
  cite?: string;
  key?: string;
  value?: string;
  draft?: boolean;
  enforced?: boolean;
  pinned?: boolean;
  archived_at?: string;
  status?: string;
  progress?: number;
  session?: string;
  host?: string;
  branch?: string;
  /** Only a passage of a conversation has this: the index of the message that matched. */
  message?: number;
}
interface Message {
  speaker: "user" | "agent" | "command" | "error";
  text: string;
  outcome?: string;
}
interface Turn {
  id: string;
  number: number;
  time: string;
  host: string;
  branch?: string;
  files?: string[];
  messages: Message[];
}
interface Detail extends Memory {
  history?: Memory[];
  sources: Memory[];
  team_warning?: string;
  entities: { name: string; kind: string; label?: string }[];
  project_id: string | null;
  successor: Memory | null;
  predecessors: Memory[];
  denials: string | null;
  expires_at?: string;
}
interface Lesson extends Memory {
  state: "USEFUL" | "UNVERIFIED" | "DEAD";
  shown: number;
  followed: number;
  ignored: number;
  denials: string | null;
}
interface Judged extends Memory {
  chance: number | null;
  reasons: string | null;
  injected: boolean;
  why: string | null;
  held_back: string | null;
  right: boolean | null;
  metadata?: { edited_at?: number };
}
interface Telling {
  lines: { text: string; memory: Judged | null; turn: string | null }[];
  others: Judged[];
}
interface Moment extends Telling {
  timestamp: number;
  trigger: string;
  subject: string | null;
  remark: string | null;
}
interface Heading extends Pick<Memory, "project" | "host" | "date" | "timestamp"> {
  session: string;
  request: string;
  state: string;
}
interface Summary extends Memory {
  session: string;
  checkpoint: { at: string; pages: number } | null;
  metadata: Partial<
    Record<"decisions" | "problems_solved" | "still_failing" | "files" | "technologies", string[]>
  > & { result?: string; snippets?: { language?: string; path?: string; code: string }[] };
}
interface Pair {
  id: number;
  state: string;
  relation: string;
  cosine: number | null;
  kept: Memory;
  other: Memory;
}
interface Entity {
  name: string;
  kind: string;
  label?: string;
  n_mentions: number;
}
interface Setting {
  key: string;
  value: unknown;
  default: unknown;
  set_in: string | null;
  sources: { file: string; global: boolean; value: unknown }[];
  help: string;
  pro: boolean;
}

interface Replies {
  pulse: { version: string };
  projects: Workspace;
  inbox: Page<{
    key: string;
    matter: string;
    memory: Memory;
    rival: Memory | null;
    detail: string;
    denials: string | null;
  }> & {
    keys: string[];
    groups: Record<string, number>;
    stored_days: number;
  };
  week: { is_new: boolean } & Record<
    | "days"
    | "prompts_answered"
    | "rules_before_calls"
    | "calls_denied"
    | "fixes_recalled"
    | "followed"
    | "ignored"
    | "tokens",
    number
  >;
  overview: {
    activity: { date: string; notes: number; work: number; tokens: number }[];
    kinds: Record<string, number>;
    outcomes: Record<string, number>;
    tokens_injected: number;
    followed: number;
    ignored: number;
    journal_days: number;
    bytes: { store: number; indexes: number };
    health: { check: string; level: string; message: string }[];
  };
  memories: Memory[];
  memory_page: Page<Memory>;
  memory: Detail;
  lesson_page: Page<Lesson>;
  duplicates: { pending: Pair[]; decided: Pair[]; pending_paging: Paging; decided_paging: Paging };
  performance: {
    calls: ({ name: string; type: string } & Record<"calls" | "p50" | "p95" | "p99" | "max", number>)[];
    since: number | null;
    deadline_ms: number;
    faults: { kind: string; count: number; level: string; message: string }[];
    missed: Record<string, number>;
    never_ran: { host: string; event: string; hook: string; is_rare: boolean }[];
  };
  explain: Telling & {
    ranking: (Judged & { score: number; shares: Record<string, number> })[];
    threshold: number;
    hint?: string;
    silence: string | null;
  };
  session_page: Page<Heading>;
  story: Heading & { summary: Summary | null; is_edited: boolean; moments: Moment[]; paging: Paging };
  checkpoint: { page: number; pages: number; text: string };
  conversation_page: {
    conversations: (Heading & { turns: number })[];
    passages: (Memory & { matched: string })[];
    paging: Paging;
    is_cut: boolean;
  };
  conversation: { session: string; project: string | null; total: number; opened: number; turns: Turn[] };
  settings: Setting[];
  map: { nodes: Entity[]; links: [number, number, number][]; kinds: string[]; total: number };
  entities: { entities: Entity[]; paging: Paging; kinds: string[] };
  entity: { entity: Entity; backlinks: Memory[]; entities: Entity[]; paging: Paging };
  arc_page: Page<{
    id: number;
    title: string;
    active: boolean;
    from: string;
    to: string;
    n_events: number;
    steps: Memory[];
  }>;
  complete: string[];
}
