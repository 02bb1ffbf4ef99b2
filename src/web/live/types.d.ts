// The daemon's replies, as docs/protocol.md describes them, and what the live page's scripts share.
// The daemon's instants and durations are in seconds.

type Content = string | Node;

/** What the page is served with. */
interface Vocabulary {
    presets: string[];
    /** A few words for each cause's code. */
    causes: Record<string, string>;
}

interface Status {
    now: number;
    policy: string;
    running: number;
    waiting: number;
    promises: number;
    warnings: string[];
    caller: string;
    admin: boolean;
    read_only: boolean;
    totals: Record<"nodes" | "nodes_up" | "cpus" | "used_cpus" | "gpus" | "used_gpus", number>;
}

interface Start {
    promised_start: number | null;
    planned_start?: number | null;
    rough_estimate?: boolean;
}

interface Job extends Start {
    id: string;
    name: string;
    user: string;
    account: string | null;
    queue: string;
    state: string;
    suspended: boolean;
    nodes: number;
    cpus: number;
    mem: number | null;
    gpus: number;
    time: number | null;
    submitted: number;
    started: number | null;
    ended: number | null;
    exit_code: number | null;
    cause: string | null;
    note: string | null;
    array?: string;
    counts?: Record<string, number>;
    attempts: { nodes: string[]; cpu_time: number | null; peak_mem: number | null }[];
    /** These are for its owner and administrators. */
    command?: unknown[];
    directory?: string | object;
    output?: string | object;
    error?: string | object;
}

interface Why extends Start {
    causes: { code: string; text: string }[];
    blockers: string[];
    rank: { position: number; of: number; by: string; terms: { text: string }[] } | null;
    estimate_pending: boolean;
    suggestions: { text: string; command: string }[];
    waited?: { time: number; causes: { code: string; time: number }[] } | null;
    passed_by?: { id: string; text: string }[];
}

interface Booking extends Start {
    id: string;
    kind: "running" | "promised" | "planned";
    name: string;
    user: string;
    nodes: string[];
    cpus: number;
    start: number | null;
    end: number | null;
}

interface CalendarPage {
    nodes: { name: string; cpus: number; up: boolean }[];
    matching: number;
    jobs: Booking[];
    promises: (Start & Pick<Job, "id" | "name" | "user" | "nodes" | "cpus">)[];
    complete: boolean;
}

interface Reservation {
    name: string;
    start: number;
    end: number;
    nodes?: string[];
    users?: string[];
    cpus: number;
    mem: number;
    gpus: number;
}

interface ClusterNode extends Record<"cpus" | "used_cpus" | "used_mem" | "gpus" | "used_gpus" | "jobs", number> {
    name: string;
    state: string;
    reason: string | null;
    mem: number | null;
}

interface QueueFigures extends Record<"priority" | "running" | "waiting" | "promises", number> {
    name: string;
    policy: string;
    default: boolean;
    max_time: number | null;
}

interface Share extends Record<"depth" | "shares" | "usage" | "perc" | "factor", number> {
    name: string;
}

interface Outcome extends Record<"jobs" | "sooner" | "later", number> {
    user?: string;
    before: Record<string, number | null>;
    after: Record<string, number | null>;
}

interface Comparison extends Outcome {
    now: number;
    users: Outcome[];
    gainers: Shift[];
    losers: Shift[];
    job?: { start: number | null };
    promises_broken: number;
    unplayed: number;
    complete: boolean;
    warnings: string[];
}

interface Shift extends Pick<Job, "id" | "name" | "user" | "cpus"> {
    before: number | null;
    after: number | null;
}

/** A title, what a row shows under it, and the classes of its cells. */
type Column<Row> = [string, (row: Row) => Content | Content[], string?];

/** A rectangle of the calendar: milliseconds across, and rows of nodes down. */
interface Patch extends Viewport {
    job: Booking;
}

interface View {
    refresh(signal: AbortSignal): Promise<void>;
}
