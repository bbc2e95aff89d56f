// Proving a payout address and claiming, through the browser's wallet (EIP-1193). The page reaches no chain itself.
"use strict";

(() => {
  const LOOK_EVERY = 1500;
  const WAIT_AT_MOST = 300_000;
  const TOKEN = 10n ** 18n;
  const SELECTORS = {
    "token()": "0xfc0c546a",
    "paused()": "0x5c975abb",
    "claimed(address)": "0xc884ef83",
    "balanceOf(address)": "0x70a08231",
    "claim(address,uint256,bytes32[])": "0x3d13f874",
    "EnforcedPause()": "0xd93c0665",
    "NothingToClaim(uint256,uint256)": "0xdb2e1063",
    "InvalidProof()": "0x09bde339",
    "TotalExceeded(uint256,uint256)": "0x97b2c9fe",
    "ERC20InsufficientBalance(address,uint256,uint256)": "0xe450d38c",
  };
  const PAUSED = "The contract is paused, so nothing can be claimed until its owner resumes it. Nothing was sent.";
  const REVERTS = {
    "EnforcedPause()": PAUSED,
    "NothingToClaim(uint256,uint256)": "There is nothing to claim: it was claimed just now.",
    "InvalidProof()": "The contract does not take this server’s proof. Try again after the publisher’s next round.",
    "TotalExceeded(uint256,uint256)": "The contract has paid out all that its root allows. Tell the server’s operator.",
    "ERC20InsufficientBalance(address,uint256,uint256)": "The contract holds too few tokens. Tell the server’s operator.",
  };
  const WALLET_ERRORS = {
    4001: "You declined in your wallet, so nothing was done.",
    4100: "Your wallet has not let this site use that account. Connect it, and try again.",
    4900: "Your wallet is not connected to any chain. Check its network, and try again.",
    "-32002": "Your wallet is waiting for your answer to an earlier request. Open it.",
  };

  // Its message is for the person, as it stands.
  class Refusal extends Error {}

  // A wallet that leaves window.ethereum to others announces itself instead (EIP-6963).
  let announced;
  addEventListener("eip6963:announceProvider", (event) => (announced ??= event.detail.provider));
  dispatchEvent(new Event("eip6963:requestProvider"));

  function ask(method, ...params) {
    const wallet = window.ethereum ?? announced;
    if (!wallet) throw new Refusal("This browser has no wallet. Add or unlock one, and load the page again.");
    return wallet.request({ method, params });
  }

  async function fromServer(path, options) {
    const unreachable = () => Promise.reject(new Refusal("The server did not answer. Try again."));
    const response = await fetch(path, options).catch(unreachable);
    const body = await response.json().catch(unreachable);
    if (!response.ok) throw new Refusal(body.error.message);
    return body;
  }

  const hex = (number) => `0x${BigInt(number).toString(16)}`;
  const encoded = (name, ...words) => SELECTORS[name] + words.map((word) => hex(word).slice(2).padStart(64, "0")).join("");
  const chainId = async () => BigInt(await ask("eth_chainId"));

  function tokens(amount) {
    const fraction = (amount % TOKEN).toString().padStart(18, "0").replace(/0+$/, "");
    return (amount / TOKEN).toLocaleString("en") + (fraction && `.${fraction}`);
  }

  const counted = (amount) => `${tokens(amount)} token${amount === TOKEN ? "" : "s"}`;

  async function account() {
    const [first] = await ask("eth_requestAccounts");
    if (!first) throw new Refusal("Your wallet offers no account. Unlock it, and try again.");
    return first;
  }

  async function prove(card, say) {
    const headers = { "Content-Type": "application/json", "X-CSRF-Token": document.querySelector("[name=csrf]").value };
    const post = (route, body) => fromServer(`${card.dataset.api}/${route}`, { method: "POST", headers, body: JSON.stringify(body) });
    const address = await account();
    const { message } = await post("address-challenge", { address, chainId: String(await chainId()) });
    say(`Sign the message in your wallet, to be paid at ${address}.`);
    const bytes = [...new TextEncoder().encode(message)].map((byte) => byte.toString(16).padStart(2, "0"));
    await post("payout-address", { message, signature: await ask("personal_sign", `0x${bytes.join("")}`, address) });
    location.assign(card.dataset.then);
  }

  async function switchTo(wanted, say) {
    const current = await chainId();
    if (current === wanted) return;
    const wrong = `Your wallet is on chain ${current}, and the contract is on chain ${wanted}.`;
    say(`${wrong} Allow the switch in your wallet.`);
    try {
      await ask("wallet_switchEthereumChain", { chainId: hex(wanted) });
    } catch (error) {
      if ((error.data?.originalError?.code ?? error.code) === 4902) throw new Refusal(`${wrong} Add that chain to your wallet, and try again.`);
    }
    if ((await chainId()) !== wanted) throw new Refusal(`${wrong} Switch to it, and try again.`);
  }

  async function read(to, name, ...words) {
    const result = await ask("eth_call", { to, data: encoded(name, ...words) }, "latest");
    if (result === "0x") throw new Refusal(`Your wallet finds no contract at ${to}. Check its network.`);
    return BigInt(result);
  }

  // Shows where the account stands on chain, and returns what it can claim.
  async function figures(card, proof) {
    const token = `0x${(await read(proof.contract, "token()")).toString(16).padStart(40, "0")}`;
    const total = BigInt(proof.total);
    const claimed = await read(proof.contract, "claimed(address)", proof.address);
    const balance = await read(token, "balanceOf(address)", proof.address);
    const claimable = total > claimed ? total - claimed : 0n;
    for (const [name, amount] of Object.entries({ total, claimed, claimable, balance })) {
      card.querySelector(`[data-figure=${name}]`).textContent = tokens(amount);
    }
    return claimable;
  }

  // The proof is fetched anew, as the page may have been open while two roots went by.
  async function prepare(card, say) {
    const from = await account();
    const proof = await fromServer(`/api/rewards/proofs/${card.dataset.account}`);
    await switchTo(BigInt(proof.chainId), say);
    const claimable = await figures(card, proof);
    if (!claimable) {
      say("There is nothing to claim: all that is published has been claimed. New earnings come with a later root.");
      return {};
    }
    if (await read(proof.contract, "paused()")) throw new Refusal(PAUSED);
    const list = [3 * 32, proof.proof.length, ...proof.proof];
    const call = { from, to: proof.contract, data: encoded("claim(address,uint256,bytes32[])", proof.address, proof.total, ...list) };
    // Tried first, so that a claim which would fail is not promised, costs no gas and has a reason.
    await ask("eth_call", call, "latest");
    return { call, proof, claimable };
  }

  async function check(card, say) {
    const { claimable } = await prepare(card, say);
    if (claimable) say(`${counted(claimable)} can be claimed.`, "good");
  }

  async function claim(card, say) {
    const { call, proof, claimable } = await prepare(card, say);
    if (!claimable) return;
    say(`Confirm the claim of ${counted(claimable)} in your wallet.`);
    const hash = await ask("eth_sendTransaction", { ...call, chainId: hex(proof.chainId) });
    say(`Sent as ${hash}. Waiting for the chain.`);
    for (const until = Date.now() + WAIT_AT_MOST; Date.now() < until; await new Promise((go) => setTimeout(go, LOOK_EVERY))) {
      // It is sent, so a failure to look must not read as a failure to claim.
      const [receipt, left] = await look(card, proof, hash).catch(() => []);
      if (receipt && !Number(receipt.status)) throw new Refusal(`The transaction ${hash} failed, and paid nothing. Read the chain to see what is left.`);
      // A wallet that speeds a transaction up gives it another hash, so the contract has the last word.
      if (left === 0n) return say(`Claimed ${counted(claimable)} for ${proof.address}.`, "good");
    }
    say(`The transaction ${hash} is not confirmed yet. Follow it in your wallet.`);
  }

  async function look(card, proof, hash) {
    return [await ask("eth_getTransactionReceipt", hash), await figures(card, proof)];
  }

  function explain(error) {
    if (error instanceof Refusal) return error.message;
    // Wallets nest a revert's data in ways of their own.
    const said = JSON.stringify([error?.message, error?.data]);
    const revert = Object.keys(REVERTS).find((name) => said.includes(SELECTORS[name]));
    return WALLET_ERRORS[error?.code] ?? REVERTS[revert] ?? `Your wallet reports: ${error?.message ?? error}`;
  }

  for (const button of document.querySelectorAll("[data-does]")) {
    const card = button.closest("section");
    const banner = card.querySelector("[data-says]");
    const say = (words, tone = "plain") => {
      banner.className = `banner ${tone}`;
      banner.firstElementChild.textContent = words;
    };
    button.addEventListener("click", async () => {
      if (card.dataset.busy) return;
      card.dataset.busy = true;
      say("Asking your wallet.");
      try {
        await { prove, check, claim }[button.dataset.does](card, say);
      } catch (error) {
        say(explain(error), "bad");
      }
      delete card.dataset.busy;
    });
  }
})();
