pragma solidity 0.8.39;

/// Checks an ERC-6492 signature. It is never deployed: an eth_call runs its
/// constructor, which answers with one word, 1 for yes.
contract WrappedSignature {
    /// `wrapped` is the signature without its suffix.
    constructor(address wallet, bytes32 hash, bytes memory wrapped) {
        (address factory, bytes memory setup, bytes memory signature) = abi.decode(wrapped, (address, bytes, bytes));
        // The wallet may have been deployed since it signed.
        bool signed = accepts(wallet, hash, signature);
        if (!signed) {
            (bool ready,) = factory.call(setup);
            signed = ready && accepts(wallet, hash, signature);
        }
        assembly {
            mstore(0, signed)
            return(0, 32)
        }
    }

    /// Yes is EIP-1271's selector, and nothing more: whatever echoes its input starts with that too.
    function accepts(address wallet, bytes32 hash, bytes memory signature) private view returns (bool) {
        bytes4 selector = bytes4(keccak256("isValidSignature(bytes32,bytes)"));
        (bool answered, bytes memory answer) = wallet.staticcall(abi.encodeWithSelector(selector, hash, signature));
        return answered && answer.length == 32 && bytes32(answer) == bytes32(selector);
    }
}
