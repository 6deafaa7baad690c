// Asks the Firefox Profiler what it shows of a file, through the queries of its own command-line tool.
//
//   run FILE...    a line of JSON for each: its threads, with their functions and markers, and its counters
//   run --install  fetches the package below into the user's cache folder, as the first use does
//   run --serve    takes ["FILE"] or ["FILE", "--markers"], which lists each marker, from each line; see common.js
//
// Times are milliseconds. Exit status: 0 fine, 1 the viewer refused a file, 2 bad usage or it could not be installed.
'use strict';
const fs = require('fs'), path = require('path'), vm = require('vm');
const {createRequire} = require('module');
const {Failure, installed, run, runInstaller, serve} = require('../common.js');

const NAME = '@firefox-devtools/profiler-cli', VERSION = '0.10.0';

const installedModules = () => installed(`firefox-check/${VERSION}/node_modules`, (stage) => {
  runInstaller(NAME, 'npm', ['install', '--prefix', stage, '--ignore-scripts', '--no-audit', `${NAME}@${VERSION}`], stage);
  return path.join(stage, 'node_modules');
});

// The package exports nothing, and starts a process for each file and each question. So this runs its code without the
// call of its main function, and takes the class that its daemon asks.
function loadQuerier() {
  const file = path.join(installedModules(), NAME, 'dist/profiler-cli.js');
  const text = fs.readFileSync(file, 'utf8').replace(/^#!.*/, '');
  const [, querier] = text.match(/this\.querier=await ([\w$]+)\.load\(/);
  const code = text.replace(/[\w$]+\(\)\.catch\([\w$]+=>\{console\.error\(`Fatal error/, (call) => `return ${querier};${call}`);
  const silent = {...console, log() {}, warn() {}};
  const offline = async (url) => { throw new Error(`the viewer wants ${url}`); };
  return vm.compileFunction(code, ['require', '__dirname', '__filename', 'console', 'fetch'], {filename: file})(
      createRequire(file), path.dirname(file), file, silent, offline);
}

let Querier;

async function describeThread(querier, shared, {threadHandle, name, processName, pid, tid, markerCount}, listsMarkers) {
  const {functions, weightType} = await querier.threadFunctions(threadHandle, {}, /* includeIdle */ true);
  const thread = {name, process: processName, pid, tid: String(tid), unit: weightType, markers: markerCount};
  // The tool takes all before a name's first "!" for its library.
  thread.functions = functions.map(({functionIndex, nameWithLibrary, selfSamples, totalSamples}) => {
    const name = shared.stringArray[shared.funcTable.name[functionIndex]];
    return {name, library: nameWithLibrary.slice(0, -name.length - 1), self: selfSamples, total: totalSamples};
  });
  if (listsMarkers) {
    const {flatMarkers} = await querier.threadMarkers(threadHandle, {list: true});
    thread.listed = flatMarkers.map(({name, start, duration, category, hasStack, fields}) => ({
      name, start, duration: duration ?? null, category, has_stack: hasStack,
      fields: Object.fromEntries((fields ?? []).map(({key, formattedValue}) => [key, formattedValue])),
    }));
  }
  return thread;
}

async function check(file, option) {
  Querier ??= loadQuerier();
  try {
    const querier = await Querier.load(path.resolve(file), {skipSymbolication: true});
    const {shared, meta} = querier._store.getState().profileView.profile;
    const threads = [];
    // One thread at a time: a selection of several loses the samples' weights.
    for (const thread of (await querier.threadList({sort: 'index'})).threads) {
      threads.push(await describeThread(querier, shared, thread, option === '--markers'));
    }
    const counters = (await querier.counterList()).counters.map(({label, pid, unit, graphType, graph}) =>
        ({name: label, pid, unit, graph: graphType, values: graph}));
    return {interval: meta.interval, is_symbolicated: meta.symbolicated, threads, counters};
  } catch (error) {
    throw new Failure(1, `${file}: ${error.message}`);
  }
}

run(async (args) => {
  if (!args.length) throw new Failure(2, 'usage: run FILE...');
  if (args[0] === '--install') return console.log(installedModules());
  if (args[0] === '--serve') return serve(([file, option]) => check(file, option));
  for (const file of args) console.log(JSON.stringify(await check(file)));
});
