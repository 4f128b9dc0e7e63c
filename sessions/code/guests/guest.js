// The JavaScript side of a code guest; sessions/code/wire.h describes the frames.
// A run ends as a script does: when nothing is left for the event loop to wait on.
"use strict";

const fs = require("fs");
const util = require("util");
const vm = require("vm");
const { Session } = require("inspector");
const { createRequire } = require("module");

const CONTROL = 3;
const quit = process.reallyExit.bind(process);
const later = setImmediate;

class ToolError extends Error {
    name = "ToolError";
}
class PermissionError extends Error {
    name = "PermissionError";
    code = "EACCES";
}
class Exit {}

function send(kind, ...parts) {
    const frame = Buffer.concat([`${kind}hf1....`, ...parts].map((part) => Buffer.from(part)));
    frame.writeUInt32LE(frame.length - 8, 4);
    for (let at = 0; at < frame.length; ) at += fs.writeSync(CONTROL, frame, at);
}

function readExactly(length) {
    const data = Buffer.allocUnsafe(length);
    for (let at = 0; at < length; ) at += fs.readSync(CONTROL, data, at, length - at) || quit(0);
    return data;
}

function receive() {
    const head = readExactly(8);
    return [String.fromCharCode(head[0]), readExactly(head.readUInt32LE(4))];
}

function ask(kind, head, rest) {
    send(kind, `${head}\n`, rest);
    const [answer, data] = receive();
    if (answer !== "V") throw new (answer === "P" ? PermissionError : ToolError)(data.toString());
    return data;
}

function httpRequest(method, url, body = "", headers = {}) {
    const sent = new Map(Object.entries(headers).map(([name, v]) => [name.toLowerCase(), v]));
    if (body !== null && typeof body !== "string" && !(body instanceof Uint8Array)) {
        if (!sent.has("content-type")) sent.set("content-type", "application/json");
        body = JSON.stringify(body);
    }
    const lines = [...sent].map(([name, value]) => `${name}: ${value}`);
    const request = { method: method.toUpperCase(), url, headers: lines };
    const data = ask("N", JSON.stringify(request), body ?? "");
    const end = data.indexOf("\n");
    const response = JSON.parse(data.subarray(0, end));
    const content = data.subarray(end + 1);
    const fields = response.headers
        .map((line) => line.split(/:(.*)/s))
        .map(([name, value = ""]) => [name.toLowerCase(), value.trim()]);
    return {
        status: response.status,
        url: response.url,
        headers: Object.fromEntries(fields),
        body: content.toString(),
        content,
    };
}

Object.assign(globalThis, {
    require: createRequire(`${process.cwd()}/`),
    call_tool: (name, value = {}) => JSON.parse(ask("T", name, JSON.stringify(value))),
    http_request: httpRequest,
    ToolError,
    PermissionError,
});
for (const method of ["get", "head"])
    globalThis[`http_${method}`] = (url, headers) => httpRequest(method, url, "", headers);
for (const method of ["post", "put", "patch", "delete", "options"])
    globalThis[`http_${method}`] = (...rest) => httpRequest(method, ...rest);

// Timers are tracked so that a run that fails or exits does not wait for them.
const timers = new Set();
for (const name of ["setTimeout", "setInterval"]) {
    const start = globalThis[name];
    const tracked = (...words) => {
        const timer = start(...words);
        timers.add(timer);
        return timer;
    };
    globalThis[name] = Object.defineProperties(tracked, Object.getOwnPropertyDescriptors(start));
}

function stopTimers() {
    timers.forEach(clearTimeout);
    timers.clear();
}

process.exit = (code) => {
    process.exitCode = code ?? process.exitCode;
    throw new Exit();
};

function fail(error) {
    stopTimers();
    if (error instanceof Exit) return;
    const ours = (line) => /^\s+at /.test(line) && /guest\.js|node:(vm|inspector|internal)/.test(line);
    const lines = util.inspect(error).split("\n");
    fs.writeSync(2, `${lines.filter((line) => !ours(line)).join("\n")}\n`);
    process.exitCode = 1;
}
process.on("uncaughtException", fail);
process.on("unhandledRejection", fail);

let session = null;
function post(method, parameters, done) {
    if (!session) {
        session = new Session();
        session.connect();
    }
    session.post(method, parameters, done);
}

// The inspector has no import(). A match is code, and no part of a string or a comment, if a
// stray character in its place breaks the program.
globalThis[Symbol.for("holdfast.import")] = (name, options) => import(name, options);
function withOurImport(code) {
    return code.replace(/(?<![.\w$])import(?=\s*\()/g, (word, at) => {
        try {
            new vm.Script(`async () => {${code.slice(0, at)}@${code.slice(at)}\n}`);
            return word;
        } catch {
            return 'globalThis[Symbol.for("holdfast.import")]';
        }
    });
}

// Only the inspector takes `await` at the top level and still keeps the variables.
globalThis[Symbol.for("holdfast.fail")] = fail;
let awaiting = false;
function runAwaiting(code) {
    const expression = withOurImport(code);
    awaiting = true;
    post("Runtime.evaluate", { expression, replMode: true, objectGroup: "run" }, (error, reply) => {
        const thrown = reply?.exceptionDetails?.exception;
        awaiting = false;
        if (error) fail(error);
        else if (thrown?.objectId)
            post("Runtime.callFunctionOn", {
                objectId: thrown.objectId,
                functionDeclaration: 'function () { globalThis[Symbol.for("holdfast.fail")](this) }',
            });
        else if (thrown) fail(thrown.value);
        post("Runtime.releaseObjectGroup", { objectGroup: "run" });
    });
}

let runs = 0;
function run(code) {
    const filename = `<code ${++runs}>`;
    let script;
    try {
        const importModuleDynamically = vm.constants?.USE_MAIN_CONTEXT_DEFAULT_LOADER;
        const options = /\bimport\s*\(/.test(code) ? { importModuleDynamically } : {};
        script = new vm.Script(code, { filename, ...options });
    } catch (error) {
        if (!/\bawait\b/.test(code)) throw error;
        return runAwaiting(code);
    }
    script.runInThisContext({ displayErrors: false });
}

process.stdout, process.stderr, console.log; // made now, not in the first run
const ownNames = new Set(Object.getOwnPropertyNames(globalThis));

function whatASnapshotLoses() {
    const names = Object.getOwnPropertyNames(globalThis).filter((name) => !ownNames.has(name));
    post("Runtime.globalLexicalScopeNames", {}, (_, reply) => names.push(...reply.names));
    if (!names.length) return "";
    return (
        "a JavaScript snapshot keeps files but no variables, and would lose " +
        `${names.slice(0, 10).join(", ")}; keep them inside { } or a function, or use Python`
    );
}

let running = false;
process.on("beforeExit", () => {
    if (awaiting) fail(new Error("a top-level await never settled"));
    if (running) send("D", String(Number(process.exitCode ?? 0) & 0xff));
    stopTimers();
    awaiting = false;
    process.exitCode = 0;
    let [kind, data] = receive();
    for (; kind !== "R"; [kind, data] = receive()) send("D", kind === "C" ? whatASnapshotLoses() : "");
    running = true;
    later(run, data.toString());
});
send("H", String(process.pid));
