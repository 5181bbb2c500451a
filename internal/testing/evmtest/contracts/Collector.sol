pragma solidity 0.8.39;

import {Escrow, ICollector, IToken, PaymentInfo} from "Escrow.sol";

/// A stand-in for the escrow's ERC-3009 collector, for tests only. Unlike the real one, it doesn't
/// deploy a wallet from an ERC-6492 signature.
contract Collector is ICollector {
    Escrow private constant ESCROW = Escrow(0xf96815976523E00e65Be8f34cA5e64b4f41EB19c);

    error OnlyAuthCaptureEscrow();

    /// The nonce is the hash of the terms without their payer, so the signature is good for no other terms.
    function collectTokens(PaymentInfo calldata p, address store, uint256 amount, bytes calldata signature) external {
        require(msg.sender == address(ESCROW), OnlyAuthCaptureEscrow());
        PaymentInfo memory terms = p;
        delete terms.payer;
        IToken token = IToken(p.token);
        token.receiveWithAuthorization(p.payer, address(this), p.maxAmount, 0, p.preApprovalExpiry, ESCROW.getHash(terms), signature);
        require(token.transfer(store, amount));
        if (amount < p.maxAmount) require(token.transfer(p.payer, p.maxAmount - amount));
    }
}
