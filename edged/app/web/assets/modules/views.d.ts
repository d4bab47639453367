// What the daemon sends, as the Python views give it, and the shapes that the modules share.

type Amounts = Record<string, number>;
type Named = { id: string; name: string };
type Note = { id: string; time_s: number; text: string };
type Steps = { earlier: string | null; later: string | null };
type Span = { label: string; start_s: number; end_s: number };
type Curve = { after_s: number[]; power_w: number[] };

export type Part = Named & { colour: string; href?: string; standby_w?: number };
export type Screen = Named & {
  build: (every: any, ...rest: string[]) => unknown;
  saved?: boolean;
  more?: boolean;
  under?: string;
};
export type Scale = (value: number) => number;
export interface Plan {
  from: number;
  to: number;
  top: number;
  bottom?: number;
  left?: number;
  marks: (x: Scale, y: Scale, top: number) => unknown;
  unit?: (value: number) => string;
  ticks?: (room: number) => any[][];
  tip?: (at: number) => unknown;
  link?: (at: number) => string | null;
}
export interface Gestures {
  pan(share: number): void;
  zoom(factor: number, share: number): void;
  isChoosing(): boolean;
  choose(first: number, last: number, isDone: boolean): void;
}

export type Appliance = Named & {
  order: number;
  metered: boolean;
  retired: string | null;
  unnamed: boolean;
  suggestion: string | null;
  probability: number | null;
  power_w: number | null;
  standby_w: number;
};
export type Home = {
  id: string;
  zone: string;
  currency: string;
  priced: boolean;
  has_password: boolean;
  time_s: number;
  first_s: number;
  last_s: number;
  today: string;
  appliances: Appliance[];
  forgotten: Named[];
  usual_names: string[];
  notes: Note[];
};
export type Tile = {
  start_s: number;
  every_s: number;
  known: number[];
  watts: Record<string, number[]>;
  unsettled?: number[] | null;
  solar?: number[] | null;
  export?: number[] | null;
};
export type Now = {
  input: "waiting" | "starting" | "live" | "silent";
  measured: { house_w: number; grid_w: number; solar_w: number; span_s: number } | null;
  power: Amounts;
  chart: Tile;
  importing: boolean;
};
export type Sums = Span & {
  due_s: number;
  measured_s: number;
  estimated_kwh: number;
  estimated_import_kwh: number;
  estimated_export_kwh: number;
  unsettled_kwh: number;
  supplies: Amounts;
  kwh: Amounts;
  cost: {
    parts: Amounts;
    bands: Amounts;
    unsettled: number;
    standing: number;
    export_credit: number;
    bill: number;
    whole: boolean;
  } | null;
};
export type Usage = Steps & { scale: string; label: string; latest: string | null; bars: Sums[]; total: Sums };
export type Period = Span & {
  kwh: Amounts;
  estimated_import_kwh: number;
  estimated_export_kwh: number;
  cost: { bands: Amounts; band_kwh: Amounts; standing: number; export_credit: number } | null;
};
export type Use = {
  since_s: number;
  until_s: number;
  house_kwh: number;
  bill: number | null;
  kwh: Amounts;
  cost: Amounts;
};
export type Bill = Span &
  Steps & {
    period: Period | null;
    total: number | null;
    missing_s: number;
    use: Use | null;
    last_period: Use | null;
    last_year: Use | null;
    forecast: { bill: number; low: number; high: number; rest: number; rest_days: number; usual_days: number } | null;
  };
export type Yearly = { kwh: number; cost: number | null; days: number };
export type Comparison = {
  days: number;
  import_kwh: number;
  own: number;
  other: number;
  energy: number;
  standing: number;
  export_credit: number;
};
export type Move = {
  kind: "move";
  part: string;
  per_year: number;
  days: number;
  cycles: number;
  kwh: number;
  cost: number;
  moved_cost: number;
  start_min: number;
  in_the_sun: boolean;
};
export type Rise = {
  kind: "rise";
  part: string;
  per_year: number;
  since_s: number;
  before_w: number;
  after_w: number;
  kwh_per_year: number;
  price_per_kwh: number | null;
};
export type Switch = { kind: "switch"; name: string; per_year: number; comparison: Comparison };
export type Run = {
  start_s: number;
  length_s: number | null;
  peak_w: number | null;
  kwh: number | null;
  cost: number | null;
  confidence: number | null;
  disowned: boolean;
  settled: boolean;
};
export type Portrait = {
  id: string;
  start: Curve | null;
  starts: Curve[];
  shape: [number, number][];
  runs: Run[];
  habits: {
    runs: number;
    runs_per_day: number | null;
    length_s: number;
    kwh: number;
    cost: number | null;
    by_hour: number[];
  } | null;
};
export type Details = Portrait & { yearly: Yearly | null; notes: Note[]; parts: Named[]; twins: Named[] };
export type Asked = {
  question: {
    episode: { start_s: number; end_s: number; power_w: number; kwh: number };
    alike: number;
    alike_kwh: number;
  };
  around: Tile;
};
export type Marking = {
  state: "idle" | "working" | "done" | "failed";
  name: string;
  id: string | null;
  revision: number | null;
  remark: string;
};

interface Views {
  home: Home;
  now: Now;
  usage: Usage;
  timeline: Tile;
  bill: Bill;
  savings: {
    yearly: Record<string, Yearly>;
    savings: (Move | Rise | Switch)[];
    alternatives: Record<string, Comparison>;
  };
  always_on: { yearly: Yearly | null; days_s: number[]; watts: (number | null)[]; rise: Rise | null };
  appliances: { labels: string[]; days: ({ kwh: Amounts; cost: Amounts } | null)[] };
  appliance: Details;
  unnamed: {
    days: number;
    house_kwh: number;
    unexplained_kwh: number;
    episodes: Asked[];
    loads: Portrait[];
    loads_kwh: Amounts;
  };
  health: { findings: [level: string, subject: string, text: string][] };
  lesson: { prompt: string | null; step_w?: number; takes_s: number };
  history: {
    days_left: number;
    days_kept: number;
    imports: object[];
    upload: { state: string; lines: string[] };
    marking: Marking;
  };
}
type ViewName<Path extends string> = Path extends `${infer Name}/${string}` ? Name : Path;
export type View<Path extends string> = ViewName<Path> extends keyof Views ? Views[ViewName<Path>] : unknown;
