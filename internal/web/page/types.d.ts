// The answers of the API, as far as the page reads them. docs/api.md describes them.

type Params = Record<string, string | string[] | undefined>;
type Child = Node | string | false | 0 | null | undefined | Child[];

interface Item {
  id: string; timestamp: string; action: string; severity: string;
  verb: string; object?: string; result?: string; failed?: boolean; duration?: string; cost_usd?: number;
  who?: string; sender?: string; person?: string; nobody?: string; where?: string; gateway?: string;
  agent?: string; job?: string; session?: string; run?: string; path?: string; request?: string; depth?: number;
  marks?: { kind: string; text: string }[];
  passages?: Passage[]; abridged?: boolean;
  rule?: { id?: string; name?: string; reason?: string }; evidence?: Item[];
}
interface Passage { kind: string; text: string }
interface Usage {
  calls: number; input_tokens: number; output_tokens: number; cache_read_tokens: number; cache_write_tokens: number; total_tokens: number;
  repriced_cost_usd?: number;
}
interface Sum { events: number; prompts: number; commands: number; failures: number; findings: number; cost_usd: number; short: boolean; usage: Usage }
interface Share extends Sum { value: string; label: string; filter?: Record<string, string>; last?: string }
interface Ranking { shares: Share[]; count: number }
type Measure = "events" | "findings" | "tokens" | "cost";
interface Tally {
  total: Sum; lacks: string[]; by: Record<string, Ranking>;
  grain: string; edges: string[]; series: (Record<Measure, number[]> & { label?: string })[];
}
interface Session {
  id: string; key?: string; agent?: string; first: string; last: string; who: string[]; channels: string[]; gateways?: { id: string; name: string }[];
  events: number; prompts: number; commands: number; failures: number; usage: Usage;
}
interface Coverage {
  day?: string; state: string; actions: number; plugin: number; stores: number; recovered: number;
  gaps: { event: string; timestamp: string; summary: string; filling: string }[];
}
interface Gateway { id: string; name: string; quiet: boolean; last_heard?: string; last_action?: string; events: number; content: boolean }
interface Check { section: string; name: string; result: string; state: string; detail?: string; next?: string[] }
interface Shape { class: string; d?: string; x?: number; y?: number; text?: string }

interface Answers {
  events: { items: Item[]; next?: string };
  event: { item: Item; causes: Item[]; facts: { name: string; value: string }[]; event: unknown };
  timeline: { subject: { kind: string; id: string }; items: Item[]; next?: number; total?: Sum; lacks: string[] };
  sessions: { sessions: Session[]; count: number };
  tally: Tally;
  choices: Record<string, { value: string; events: number }[] | undefined>;
  coverage: { days: Coverage[]; total: Coverage; notes: string[] };
  gateways: { gateways: Gateway[]; count: number; quiet: number; quiet_after_minutes: number };
  health: {
    access: string; fleet?: boolean; notice?: string; records: number; checkpoint: string; checks: Check[];
    verification: { running: boolean; at?: string; records?: number; error?: string };
  };
}

/** What a view is given. It lasts until its signal says that the reader has moved on. */
interface Visit {
  params: URLSearchParams;
  /** The shared filters in the address, with the default period. */
  filters: Params;
  content: boolean;
  fleet: boolean;
  signal: AbortSignal;
  ask<P extends keyof Answers>(path: P, params?: Params): Promise<Answers[P]>;
}
