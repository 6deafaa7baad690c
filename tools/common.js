// What the Node.js tools share: installing into the user's cache folder, answering requests, and exit statuses.
'use strict';
const fs = require('fs'), os = require('os'), path = require('path'), readline = require('readline');
const {spawnSync} = require('child_process');

// Status 1: the consumer refused the file. Status 2: bad usage, or it could not be installed.
class Failure extends Error {
  constructor(status, message) { super(message); this.status = status; }
}

// The cache folder `name`. If it is missing, `download` fills a scratch folder and returns the part to keep.
function installed(name, download) {
  const base = process.env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache');
  const dir = path.join(base, 'traceconv', name), cache = path.dirname(dir);
  if (fs.existsSync(dir)) return dir;
  fs.mkdirSync(cache, {recursive: true});
  const stage = fs.mkdtempSync(path.join(cache, 'stage-'));
  try {
    const kept = download(stage);
    try {
      fs.renameSync(kept, dir);
    } catch (error) {
      if (!fs.existsSync(dir)) throw error;  // otherwise a parallel run got there first
    }
  } finally {
    fs.rmSync(stage, {recursive: true, force: true});
  }
  return dir;
}

function runInstaller(what, program, args, cwd) {
  const run = spawnSync(program, args, {encoding: 'utf8', cwd});
  if (run.status !== 0) throw new Failure(2, `${program} could not install ${what}: ${run.error || run.stderr}`);
  return run.stdout.trim();
}

// Starting a consumer costs more than most questions. So this takes a JSON array of arguments from each line of
// standard input, and prints a line of {"answer": ...} or {"refused": "why"} for it.
async function serve(answer) {
  for await (const line of readline.createInterface({input: process.stdin})) {
    const reply = await answer(JSON.parse(line)).then((answer) => ({answer}), (error) => ({refused: error.message}));
    console.log(JSON.stringify(reply));
  }
}

function run(main) {
  process.stdout.on('error', (error) => process.exit(error.code === 'EPIPE' ? 0 : 2));
  main(process.argv.slice(2)).catch((error) => {
    console.error(`${path.basename(process.argv[1])}: ${error.message}`);
    process.exitCode = error.status || 2;
  });
}

module.exports = {Failure, installed, run, runInstaller, serve};
