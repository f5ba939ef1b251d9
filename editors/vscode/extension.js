const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const settings = workspace.getConfiguration("lusc");
  const command = settings.get("path");
  const args = ["lsp", ...settings.get("with").map((file) => `--with=${file}`)];
  const documentSelector = ["lustre", "mlir"].flatMap((language) =>
    ["file", "untitled"].map((scheme) => ({ language, scheme })),
  );
  client = new LanguageClient("lusc", "lusc", { command, args }, { documentSelector });
  return client.start();
};

exports.deactivate = () => client?.stop();
