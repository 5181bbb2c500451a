pragma solidity 0.8.39;

/// An EIP-1271 wallet for tests: it stands by whatever its owner's key signs.
contract Wallet {
    address private immutable owner;

    constructor(address key) {
        owner = key;
    }

    /// Real wallets refuse in both ways: by reverting, and by another answer.
    function isValidSignature(bytes32 hash, bytes calldata signature) external view returns (bytes4) {
        require(signature.length == 65, "malformed signature");
        address signer = ecrecover(hash, uint8(signature[64]), bytes32(signature[:32]), bytes32(signature[32:64]));
        return signer == owner ? this.isValidSignature.selector : bytes4(0xffffffff);
    }
}
