// A browser opens six connections to a host. If slow requests took them all, the heartbeat would
// wait behind them, and a server that is well would look frozen.
const MAX_IN_FLIGHT = 5;

let inFlight = 0;
const waiting: (() => void)[] = [];

export async function inTurn<T>(request: () => Promise<T>): Promise<T> {
  if (inFlight < MAX_IN_FLIGHT) inFlight++;
  else await new Promise<void>((start) => waiting.push(start));
  try {
    return await request();
  } finally {
    const next = waiting.shift();
    if (next) next();
    else inFlight--;
  }
}
