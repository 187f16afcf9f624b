// churn.js MODE SECONDS: a known chain of calls, through closures that the collector keeps moving.
const kept = new Array(1 << 16).fill(null);
const seeds = [n => n | 0, n => n + 0.5, n => `${n}`, n => n > 0];

function heavy(n) {
  for (let i = 0; i < 3000; i++) n = (Math.imul(n, 31) + (n >>> 7)) | 0;
  return n;
}

function light(n) {
  for (let i = 0; i < 1000; i++) n = (Math.imul(n, 17) + (n >>> 5)) | 0;
  return n;
}

// Each new kind of seed has it compiled again.
function middle(n, seed) {
  kept[n & (kept.length - 1)] = new Array(64).fill(n);
  return light(heavy(seed(n) | 0));
}

function outer(n, seed) {
  const young = function young(i) { return middle(n + i | 0, seed); };
  kept[0] = young;
  for (let i = 0; i < 20; i++) n = kept[0](i) | 0, kept[0] = young;
  return n;
}

function chain(endMs) {
  for (let n = 0; Date.now() < endMs;) n = outer(n, seeds[(Date.now() >> 9) & 3]);
}

function litter(endMs) {
  for (let n = 0; Date.now() < endMs;)
    for (let i = 0; i < 1000; i++) kept[n++ * 7919 & (kept.length - 1)] = { n, more: [{ i }, { i }] };
}

chain(Date.now() + 200);
require("fs").writeSync(1, "ready\n");
({ chain, litter })[process.argv[2]](Date.now() + 1000 * process.argv[3]);
