pragma solidity 0.8.39;

/// Deploys the code that it is called with, at an address known beforehand.
contract Factory {
    fallback() external {
        bytes memory code = msg.data;
        address deployed;
        assembly {
            deployed := create2(0, add(code, 32), mload(code), 0)
        }
        require(deployed != address(0), "deployed already");
    }
}
