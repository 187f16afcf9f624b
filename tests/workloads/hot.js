// A known chain, which is compiled by the time that it says "ready".
function inner(n) {
  for (let i = 0; i < 100000; i++) n = (n * 31 + i) | 0;
  return n;
}

function outer(rounds) {
  let n = 0;
  while (rounds--) n ^= inner(n);
  return n;
}

outer(500);
require("fs").writeSync(1, "ready\n");
outer(1e9);
