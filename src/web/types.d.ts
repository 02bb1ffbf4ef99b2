// What the scripts share. These are for the type checker only, and are not in any page.

declare const Chart: typeof import("chart.js").Chart;
type AnyChart = import("chart.js").Chart<any, any, any>;

/** A page's data. Times are in seconds. */
interface ReportData {
    workload: string;
    settings: string;
    cpus: number;
    /** Whether times are Unix times, and can be shown as dates. */
    dated: boolean;
    /** Pairs of a label and a text. */
    figures: string[][];
    recorded: string[][];
    notes: string[];
    /** A limit of 0 is none. */
    shapes: { user: string; queue: string; cpus: number; limit: number }[];
    /** Columns, with a row for each job in submit order. Each time counts from another. */
    jobs: {
        id: string[];
        name: string[];
        shape: number[];
        /** A place in `states`. */
        state: number[];
        /** From the submit time of the row before, or from 0. */
        gap: number[];
        wait: number[];
        /** From the first start to the last end. */
        length: number[];
        /** These two are waits, or -1. */
        promised: number[];
        recorded: number[];
    };
    states: string[];
    /** Row, start and end of each run of the jobs that did not run in one piece. */
    stretches: number[][];
}

/** Stretches of time [start, end) in milliseconds, each of which belongs to a job. */
interface Spans {
    job: Uint32Array;
    start: Float64Array;
    end: Float64Array;
}

/** Spans on the cpus [low, high). */
interface Blocks {
    span: number[];
    low: number[];
    high: number[];
}

/** The part of the schedule that is in view. */
interface Viewport {
    from: number;
    to: number;
    low: number;
    high: number;
}

/** Jobs sorted into a few kinds, each with a colour. */
interface Colouring {
    names: string[];
    colours: string[];
    kindOf: Uint8Array;
}
