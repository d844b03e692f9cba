// The parts of the API's documents that the console reads. internal/api defines them.
declare namespace Api {
  type State = 'starting' | 'running' | 'paused' | 'retrying' | 'failed' | 'finished' | 'dropping' | 'unknown';
  type Verb = 'pause' | 'resume' | 'reset' | 'drop';
  type Fate = 'read' | 'used' | 'filtered' | 'late' | 'malformed' | 'future' | 'error' | 'tombstone' | 'partly_late' | 'rows' | 'failed_rows';

  interface Info { version: string; cluster: string }
  interface Error { code: string; message: string; line?: number; column?: number; cause?: string; fix?: string }
  interface Column { name: string; type: string }
  interface Rates { read: number; rows: number }
  interface Partition { topic: string; partition: number; offset: number; end: number; lag: number; watermark?: string; state: string }
  interface Sample { time: string; rates: Rates; lag: number; delay_ms: number }
  interface Window { start: string; end: string; rows: number }
  interface Stream { name: string; topic: string; declared: boolean; columns: Column[] | null }
  interface Change { kind: string; name: string; action: string; detail?: string }
  interface Answer { text?: string; columns?: Column[] }
  interface Outcome { dry_run: boolean; changes: Change[] | null; warnings: string[] | null; answers: Answer[] | null }
  interface Holding { query: string; topology: string; own: number[]; warm: number[]; warming: number[] }
  interface Node { id: string; url: string; state: string; leader: boolean; self: boolean; problem?: string; load: number; lag: number; holdings: Holding[] }
  interface Cluster { nodes: Node[]; wanted?: number }

  interface Query {
    name: string;
    state: State;
    waiting_for: string;
    sql: string;
    sources: string[] | null;
    target: string;
    topology: string;
    owners: { node: string }[];
    records: Record<Fate, number>;
    rates: Rates;
    lag: number;
    watermark?: string;
    partitions: Partition[] | null;
    delay_ms: number;
    batches: { interval_ms: number; auto: boolean; closed_by: { batch_size: number; max_delay: number; limit: number } };
    state_size: { bytes: number; partials: number; disk_bytes: number; memory_bytes: number; memory_limit_bytes: number; spilled_bytes: number; cache_hit_rate?: number };
    last_error?: { message: string; time: string };
    restarts: number;
    dead_letter_topic: string;
  }

  interface Inspection {
    as_of: string;
    live: boolean;
    watermark?: string;
    columns: Column[] | null;
    truncated: boolean;
    held_back: number[] | null;
    windows: Window[] | null;
    notes: string[] | null;
  }
}
