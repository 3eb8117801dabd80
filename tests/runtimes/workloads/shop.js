// Works for a while in known functions, and then waits in one.
function burn(milliseconds) {
  let sum = 0;
  for (const end = Date.now() + milliseconds; Date.now() < end; ) {
    for (let i = 0; i < 100000; i++) sum += Math.sqrt(i);
  }
  return sum;
}

function größe() {
  return [600].map((time) => burn(time));
}

function wait(milliseconds) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}

größe();
console.log("ready");
wait(Number(process.argv[2] ?? 200));
