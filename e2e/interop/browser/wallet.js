// A browser wallet that pays: it has networks, and signs typed data.

/**
 * What the wallet's owner does, and what the wallet has been asked.
 *
 * @typedef {object} Owner
 * @property {import("viem").LocalAccount} account The account that is selected.
 * @property {boolean} declines Whether the owner refuses to sign a payment.
 * @property {number} chain The network that is selected.
 * @property {number[]} chains Those that the wallet knows.
 * @property {{chainId: string, rpcUrls?: string[]}[]} added The networks that pages have asked it to add.
 * @property {number} payments How many payments it has signed.
 */

/**
 * Gives every tab of a browser an EIP-1193 wallet. Like MetaMask, it keeps its key outside the page,
 * adds no network without an RPC URL, and signs typed data only for the network that is selected.
 *
 * @param {import("playwright-core").BrowserContext} context
 * @param {import("viem").LocalAccount} account
 */
export async function injectPayingWallet(context, account) {
  /** @type {Owner} */
  const owner = { account, declines: false, chain: 1, chains: [1, 84532], added: [], payments: 0 };
  const refusal = (/** @type {number} */ code, /** @type {string} */ message) => ({ error: { code, message } });
  /** @type {Record<string, (...params: any[]) => Promise<{result?: unknown, error?: object}>>} */
  const methods = {
    eth_requestAccounts: async () => ({ result: [owner.account.address.toLowerCase()] }),
    eth_chainId: async () => ({ result: `0x${owner.chain.toString(16)}` }),
    personal_sign: async (raw) => ({ result: await owner.account.signMessage({ message: { raw } }) }),
    async wallet_switchEthereumChain({ chainId }) {
      if (!owner.chains.includes(Number(chainId))) return refusal(4902, "Unrecognized chain ID.");
      owner.chain = Number(chainId);
      return { result: null };
    },
    async wallet_addEthereumChain(network) {
      owner.added.push(network);
      if (!network.rpcUrls?.length) return refusal(-32602, "Expected an array with at least one RPC URL.");
      owner.chains.push(Number(network.chainId));
      return { result: null };
    },
    async eth_signTypedData_v4(signer, json) {
      const typed = JSON.parse(json);
      if (signer.toLowerCase() !== owner.account.address.toLowerCase()) return refusal(4100, `${signer} is not this wallet.`);
      if (typed.domain.chainId !== owner.chain) return refusal(-32602, "The chainId must match the active one.");
      if (owner.declines) return refusal(4001, "User rejected the request.");
      owner.payments++;
      return { result: await owner.account.signTypedData(typed) };
    },
  };
  /** @param {{method: string, params?: unknown[]}} call */
  const answer = async ({ method, params = [] }) => (await methods[method]?.(...params)) ?? refusal(4200, `${method} is not supported.`);
  await context.exposeFunction("askPayingWallet", answer);
  await context.addInitScript(() => {
    const inPage = /** @type {{askPayingWallet: (call: unknown) => Promise<{result?: unknown, error?: object}>, ethereum: object}} */ (/** @type {unknown} */ (globalThis));
    inPage.ethereum = {
      /** @param {unknown} call */
      async request(call) {
        const { result, error } = await inPage.askPayingWallet(call);
        if (error) throw error;
        return result;
      },
    };
  });
  return owner;
}
